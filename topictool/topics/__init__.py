"""Topic models: training, storing, applying and judging them."""
