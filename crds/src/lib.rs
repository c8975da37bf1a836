//! The Application, SKIPJob and Routing API types.
