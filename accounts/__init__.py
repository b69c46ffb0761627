"""Who is asking, and whether they may: the guard and the token authorizer."""
