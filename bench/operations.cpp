namespace bench {
void add_operations() {}
} // namespace bench
