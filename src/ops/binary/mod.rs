//! Operations on what users build, and container images.
