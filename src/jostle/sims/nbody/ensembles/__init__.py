"""Many copies of a small scene, in vector lanes, with its forces as one formula."""
