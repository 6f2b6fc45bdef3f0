"""The method of scTenifoldKnk (Osorio et al., Patterns 2022).

The folder has the full name because `R CMD build` drops any folder whose name ends in "old".
"""
