"""Recipes: rules that rename, split, merge and shard tensors. See docs/recipes.md."""
