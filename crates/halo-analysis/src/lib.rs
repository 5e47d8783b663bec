//! The HALO loop analysis in linear time.
