//! An actor runtime for Kubernetes operators.
