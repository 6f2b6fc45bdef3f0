"""The method of scTenifoldKnk (Osorio et al., Patterns 2022)."""
