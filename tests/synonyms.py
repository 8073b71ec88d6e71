"""Synthetic short texts whose themes show in what their words mean, and not in which words meet."""

import random

THEMES = {
    "animals": "dog puppy cat kitten horse rabbit sheep goat cow pig wolf fox",
    "fruit": "pear peach plum grape mango cherry banana lemon melon berry apricot fruit",
    "music": "violin piano guitar cello drums trumpet flute melody song orchestra choir jazz",
    "weather": "rain snow storm thunder fog wind hail drizzle cloudy frost blizzard sunny",
    "money": "loan debt mortgage cash salary tax wage payment income credit budget invoice",
    "illness": "fever cough flu nausea headache infection asthma rash virus disease sore sick",
}


def themed_texts(count=600):
    """Texts and their themes. A theme's words form three groups, and no text mixes two groups."""
    rng, texts, labels = random.Random(0), [], []
    for _ in range(count):
        labels.append(theme := rng.choice(list(THEMES)))
        group = THEMES[theme].split()[rng.randrange(3) :: 3]
        texts.append(" ".join(rng.choices(group, k=rng.randint(3, 5))))
    return texts, labels
