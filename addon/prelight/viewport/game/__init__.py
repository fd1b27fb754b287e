"""The Game view: the frame that a game draws round the baked light. shaders/game/ has its effects."""
