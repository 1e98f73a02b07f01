@include "processarray"
function walk_array(tree, label) { process_array(tree, label, "_walk_array_show") }
function _walk_array_show(place, value) { print place " = " value }
