"""The main job: the standard models on one table, verified, scored and ranked."""
