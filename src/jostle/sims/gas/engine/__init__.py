"""Event-driven molecular dynamics of hard discs and spheres (Alder and Wainwright 1959).

A particle's record changes only when it is deflected, and an event's time depends only on the
records that it involves. So the motion is the same to the last bit however events are searched
for. The `Search` is never saved, and can be laid out anew at any moment.
"""
