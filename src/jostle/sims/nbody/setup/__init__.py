"""What a scene is made from: arrangements, nuclear laws, and what its edits remember."""
