//! Why a disk is full, and what to do about it.
