"""The offline trainer: a table and a spec go in, a bundle comes out."""
