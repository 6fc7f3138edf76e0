"""The default method, a file per stage. `method.find_clusters` calls them in order."""
