"""From cells to the small integer codes that trees are grown on."""
