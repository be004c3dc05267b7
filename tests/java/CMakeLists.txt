if(NOT TARGET revenant_jar)
  return()
endif()

find_jars(libraries junit-jupiter-api junit-jupiter-params junit-platform-commons apiguardian-api
          opentest4j commons-math3 asm)
find_jars(launcher junit-jupiter-engine junit-platform-console junit-platform-engine
          junit-platform-launcher junit-platform-reporting picocli)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.java)
add_java_classes(java_tests SOURCES ${sources} CLASSPATH "${REVENANT_JAR}" ${libraries}
                 DEPENDS revenant_jar)
add_library(java_test_keeper MODULE native/keeper.cpp)
target_link_libraries(java_test_keeper PRIVATE revenant_jni_headers)
add_dependencies(java_tests java_test_keeper)
string(JOIN ":" classpath "${java_tests_CLASSES}" "${REVENANT_JAR}" ${libraries} ${launcher})

# Runs one package of tests in a JVM with the options that follow. TAGS chooses among them.
function(add_junit_test name package)
  cmake_parse_arguments(PARSE_ARGV 2 the "" TAGS "")
  list(TRANSFORM the_TAGS PREPEND --include-tag=)
  add_test(NAME java.${name}
           COMMAND "${Java_JAVA_EXECUTABLE}" -Xcheck:jni ${the_UNPARSED_ARGUMENTS}
                   -cp "${classpath}" org.junit.platform.console.ConsoleLauncher --disable-banner
                   --details=summary --disable-ansi-colors --fail-if-no-tests
                   --select-package ${package} ${the_TAGS})
  # -Xcheck:jni only warns of most mistakes.
  set_tests_properties(java.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "WARNING")
endfunction()

foreach(collector Serial Parallel G1)
  add_junit_test(manual.${collector} manual -XX:+Use${collector}GC -Xmx48m)
endforeach()
foreach(collector Serial Parallel G1)
  set(options -XX:+Use${collector}GC -Xmx128m "-javaagent:${REVENANT_JAR}"
              "-Djava.library.path=${CMAKE_CURRENT_BINARY_DIR}")
  # The forms of shortcuts and the routes of text are slow to test, and need only one collector.
  set(tags memory)
  if(collector STREQUAL "G1")
    set(tags !unseen)
  endif()
  # Once untransformed or native code is loaded, it changes what every later run checks.
  add_junit_test(automatic.${collector} automatic ${options} TAGS ${tags})
  add_junit_test(unseen.${collector} automatic ${options} TAGS unseen)
endforeach()
add_junit_test(tooling tooling -XX:TieredStopAtLevel=1 "-Drevenant.jar=${REVENANT_JAR}"
               "-Drevenant.example=${PROJECT_SOURCE_DIR}/examples/java")
