"""Spreading work over the workers of a Dask Distributed cluster, given its scheduler's address.

Each entry point works on this machine alone when the address is None, so callers need no branch.

- To read: `cluster.reading.read_corpus_on(cluster, inputs, reading, choices, threads=...,
  on_documents=...)`, in place of `read_corpus`.
- To train: `Settings(cluster=cluster)`, which refuses methods that cannot use one. The address has
  no bearing on which saved state a run may resume.
- To infer: `topics.inferring_on_cluster.infer_inputs_on(cluster, model, inputs, reading,
  threads=...)`, in place of `infer_inputs`.
"""
