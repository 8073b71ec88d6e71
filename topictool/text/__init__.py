"""From text to terms: words, languages, negation, boilerplate, word forms and phrases."""
