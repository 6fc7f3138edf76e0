"""Raw views to comparable numbers: recipes, cohorts, and the check that later rows match."""
