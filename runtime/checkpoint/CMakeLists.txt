target_sources(revenant PRIVATE
               first_pass.cpp fixed_point.cpp fixed_point_tangent.cpp footprint.cpp image.cpp
               library_calls.cpp library_touches.cpp logged_writes.cpp loop.cpp passive_writes.cpp
               progress.cpp replays.cpp schedule.cpp spill_file.cpp)
