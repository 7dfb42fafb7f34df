// The order in time of labels such as T0 and T1.
#pragma once

// Negative if the first label is the earlier one, and positive if it is the later one. It is 0
// unless the labels leave no doubt, since a wrong order turns a gain into a loss.
int ipsm_labels_order(const char *first, const char *second);
