"""Work items to a committed dataset: planning, splits, the Beam transform and the shard writer."""
