use: evidence
count: 1  # learning modules, which share out the patches and vote
