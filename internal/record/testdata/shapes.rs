pub struct Big(u64, u64, u64);

#[inline(never)]
fn make(x: u64, k: u64) -> Big {
    Big(x, k, x.wrapping_mul(k))
}

pub fn total(values: &[u64], k: u64) -> u64 {
    let mut sum = 0u64;
    for &x in values {
        let b = make(x, k);
        sum = sum.wrapping_add(b.0 ^ b.1 ^ b.2);
    }
    sum
}
