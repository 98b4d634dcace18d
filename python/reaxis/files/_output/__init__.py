"""Results appear under their name whole and on the disk, or not at all: stage, sync, rename."""
