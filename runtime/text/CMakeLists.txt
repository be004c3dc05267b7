target_sources(revenant PRIVATE channels.cpp keys.cpp parsing.cpp printing.cpp texts.cpp)
