//! A real control plane and its neighbours, for tests, benchmarks and the demo.
