"""The main job: the candidates, how each is scored, and the verdict."""
