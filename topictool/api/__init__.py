"""The topic commands as Python calls. Nothing here prints: notices go to the `topictool` logger.

Each call imports the modules that do its work, so that a small job loads no others.
"""
