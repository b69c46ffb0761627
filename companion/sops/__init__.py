"""Decrypting files from git with the sops program."""
