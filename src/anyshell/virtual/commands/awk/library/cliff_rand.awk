# Clifford Pickover's generator: each number is the fraction of 100 times the last one's logarithm.
function cliff_rand(    signed) {
    signed = 100 * log(_cliff_seed == "" ? 0.1 : _cliff_seed) % 1
    return _cliff_seed = signed < 0 ? -signed : signed
}
