//! What cutool says of built programs, and makes of them.

mod oci;
