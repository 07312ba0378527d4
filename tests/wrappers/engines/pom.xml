<!-- The Nextflow engine as libraries, for `make test-nextflow`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
    <modelVersion>4.0.0</modelVersion>
    <groupId>methloom</groupId>
    <artifactId>nextflow-engine</artifactId>
    <version>0</version>
    <dependencies>
        <dependency>
            <groupId>io.nextflow</groupId>
            <artifactId>nextflow</artifactId>
            <version>25.04.4</version>
            <exclusions>
                <!-- Published only by Seqera, and used only to report to its platform. -->
                <exclusion>
                    <groupId>io.seqera</groupId>
                    <artifactId>lib-trace</artifactId>
                </exclusion>
            </exclusions>
        </dependency>
        <!-- The strict parser. Its 25.04.4 release did not resolve. -->
        <dependency>
            <groupId>io.nextflow</groupId>
            <artifactId>nf-lang</artifactId>
            <version>25.04.0</version>
        </dependency>
    </dependencies>
</project>
