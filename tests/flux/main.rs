//! `make test-flux`: driftgate beside real Flux controllers.
