//! Macros that fail to compile unless a type has the given fields or traits.

use std::marker::PhantomData;

pub fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

/// Each struct has at least these public fields, of exactly these types.
macro_rules! has_fields {
    ($($name:ty { $($field:tt: $field_type:ty),* $(,)? })*) => {$(
        const _: fn(&$name) = |value| {
            $(
                // In two steps, or the expected type would reach the argument and let a `Box<T>` pass for a `T`.
                let found = super::rust_checks::type_of(&value.$field);
                let _: std::marker::PhantomData<$field_type> = found;
            )*
        };
    )*};
}

/// Each type meets the bounds.
macro_rules! implements {
    ([$($bounds:tt)*] for $($name:ty),* $(,)?) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$name>();)*
        };
    };
}

pub(super) use {has_fields, implements};
