"""Sets of graphs: listing them, their certain links, and the few graphs that stand for them."""
