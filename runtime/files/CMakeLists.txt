target_sources(revenant PRIVATE binary_data.cpp formatted_bytes.cpp lines.cpp mapped_files.cpp
                                moved_bytes.cpp)
