"""Work on the store as a whole: backups, pruning, privacy and sums."""
