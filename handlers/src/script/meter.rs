//! How much memory a thread has taken. Rhai limits each value, but only the allocator knows their sum.

#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

thread_local! {
    static TAKEN: Cell<usize> = const { Cell::new(0) };
}

/// The bytes that this thread has allocated, less those that it has freed. It wraps, so only differences count.
pub fn taken() -> usize {
    TAKEN.get()
}

#[inline]
fn count(allocated: usize, freed: usize) {
    TAKEN.set(TAKEN.get().wrapping_add(allocated).wrapping_sub(freed));
}

/// A program that runs scripts must have this as its global allocator, or their `memory` limits only single values.
pub struct Metered<A>(pub A);

// SAFETY: every call is passed on unchanged. The counter has no destructor, and neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Metered<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller upholds the same contract.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size(), 0);
        // SAFETY: the caller upholds the same contract.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { self.0.dealloc(block, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size, layout.size());
        // SAFETY: the caller upholds the same contract.
        unsafe { self.0.realloc(block, layout, size) }
    }
}
