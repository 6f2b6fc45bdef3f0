"""Virtual knockout, by the method of scTenifoldKnk (Osorio et al., Patterns 2022)."""
