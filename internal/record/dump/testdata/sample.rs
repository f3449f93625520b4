#![no_std]

#[no_mangle]
pub fn sum(mut n: u32, k: u32) -> u32 {
    let mut total = 0u32;
    while n > 0 {
        total ^= n.wrapping_mul(k ^ 7);
        n -= 1;
    }
    total
}
