"""Checks that tell a student what is wrong with an answer, and notebooks without the solutions.

The solutions are in the chapters and nowhere else. A check holds small worked examples, which let
it name a mistake, and then tries random ones. It builds those backwards from a result that it has
drawn, or tests a property of the answer's result."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
