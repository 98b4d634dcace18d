"""What the tests of recipes share."""

from pathlib import Path

import numpy as np

from files.samples import assert_same_tensors, load_checkpoint, save_shards
from reaxis import files

EXAMPLES = Path(__file__).parents[3] / "examples/recipes"


def values(*shape, dtype="float32"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def new_case(tensors):
    """Return a new folder, whose ``in`` has the tensors in two shards."""
    names = list(tensors)
    folder = Path(f"case-{len(list(Path().glob('case-*')))}")
    folder.mkdir()
    save_shards(folder / "in", *({name: tensors[name] for name in names[i::2]} for i in (0, 1)))
    return folder


def there_and_back(rules, tensors, shards=None, **options):
    """Return the tensors of each rank, once the way back has restored every bit."""
    recipe = rules if isinstance(rules, dict) else {"rule": rules}
    folder = new_case(tensors)
    files.apply(recipe, folder / "in", folder / "out", shards=shards, **options)
    report = files.apply(recipe, folder / "out", folder / "back", reverse=True, **options)
    assert report.notes == ()
    assert_same_tensors(load_checkpoint(folder / "back"), tensors)
    assert all(file.metadata == {"format": "pt"} for file in files.info(folder / "back"))
    ranks = [""] if shards is None else [f"rank-{rank}" for rank in range(shards)]
    return [load_checkpoint(folder / "out" / rank) for rank in ranks]
