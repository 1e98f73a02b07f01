function process_array(tree, label, visitor, subarrays_too,    key, place) {
    for (key in tree) {
        place = label "[" key "]"
        if (subarrays_too || !isarray(tree[key])) @visitor(place, tree[key])
        if (isarray(tree[key])) process_array(tree[key], place, visitor, subarrays_too)
    }
}
