"""Times Intarsia beside other inference engines. docs/benchmarks.md describes the method."""
