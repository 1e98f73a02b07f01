# A merge sort: `precedes` names a function that tells whether one item goes before another.
function quicksort(items, low, high, precedes,    middle, merged, left, right, at) {
    if (low >= high) return
    middle = int((low + high) / 2)
    quicksort(items, low, middle, precedes)
    quicksort(items, right = middle + 1, high, precedes)
    for (at = left = low; left <= middle; at++)
        merged[at] = items[right <= high && @precedes(items[right], items[left]) ? right++ : left++]
    while (at-- > low) items[at] = merged[at]
}
