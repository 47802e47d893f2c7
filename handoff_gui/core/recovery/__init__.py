"""Where a claimed bundle goes, also when its owner is gone."""
