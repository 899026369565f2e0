namespace bench { void add_operations() {} }
