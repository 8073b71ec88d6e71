"""From text to terms: words, stop lists, negation and phrases."""
